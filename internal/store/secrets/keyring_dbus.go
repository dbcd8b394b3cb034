//go:build !darwin && !windows

package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/godbus/dbus/v5"
)

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// findKeyring finds a running session bus with a Secret Service, and points the
// keyring library at it, which would otherwise launch an empty bus of its own.
// Desktop clients start us without the bus's address, so we try the one at which
// the key was stored, then the usual one.
func findKeyring(lastBus string) (bus string, err error) {
	runtimeDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
	candidates := []string{lastBus, "unix:path=" + dbus.EscapeBusAddressValue(runtimeDir+"/bus")}
	if given := os.Getenv(busVariable); given != "" && given != "autolaunch:" {
		candidates = []string{given}
	}
	for _, bus := range candidates {
		if bus != "" && hasSecretService(bus) {
			return bus, os.Setenv(busVariable, bus)
		}
	}
	return "", errNoKeyring
}

func hasSecretService(bus string) bool {
	conn, err := dbus.Connect(bus)
	if err != nil {
		return false
	}
	defer conn.Close()
	err = conn.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").Call("org.freedesktop.DBus.Peer.Ping", 0).Err
	refusal, refused := errors.AsType[dbus.Error](err)
	return !refused || refusal.Name != "org.freedesktop.DBus.Error.ServiceUnknown"
}
