package cli

import (
	"context"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"dsh-mcp/internal/cli/terminal"
	"dsh-mcp/internal/manage"
	"dsh-mcp/internal/upstream/oauth"
)

func (a *app) loginCommand() *cobra.Command {
	var noBrowser bool
	var callback string
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Sign in to a remote server",
		Long: `Sign in to a confirmed connector's server with OAuth. The tokens go to the secret
store, and running sessions start using them. With no browser on this machine, open
the printed address anywhere and paste the one that it ends on.`,
		Example:           "dsh-mcp login tracker\ndsh-mcp login tracker --no-browser",
		SuggestFor:        []string{"auth", "signin"},
		ValidArgsFunction: byPosition(a.completeConnectors),
		RunE: a.managed(func(ctx context.Context, m *manage.Manager, args []string) error {
			result, err := m.Login(ctx, args[0], oauth.Person{
				Callback: callback,
				Pasted:   a.term.InputLines(),
				Visit: func(address string) {
					a.term.Notef("Sign in at this address:\n\n  %s\n", terminal.Cyan(address))
					a.term.Notef("Waiting. If the browser ends on a page that does not load, paste that page's address here.")
					if !noBrowser {
						a.openBrowser(address)
					}
				},
				WrongPaste: func() {
					a.term.Warnf("that is not the answer to this sign-in; paste the whole address, with its code and state")
				},
			})
			if err != nil {
				return err
			}
			return a.report(result, func() {
				a.term.Successf("Signed in to %s at %s", terminal.Bold(result.Connector), result.Target)
				if len(result.Scopes) > 0 {
					a.term.Notef("  Scopes: %s", strings.Join(result.Scopes, " "))
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address without opening it")
	cmd.Flags().StringVar(&callback, "callback", "", "fixed redirect `address`, such as http://localhost:8976/callback")
	return cmd
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout NAME",
		Short: "Forget the sign-in to a remote server",
		Long: `Forget a connector's tokens on this machine, from the next call on. To revoke
them, use the provider's own settings.`,
		Example:           "dsh-mcp logout tracker",
		ValidArgsFunction: byPosition(a.completeConnectors),
		RunE: a.managed(func(_ context.Context, m *manage.Manager, args []string) error {
			result, err := m.Logout(args[0])
			if err != nil {
				return err
			}
			return a.report(result, func() {
				if result.Changed {
					a.term.Successf("Signed out of %s", terminal.Bold(result.Connector))
				} else {
					a.term.Notef("%s was not signed in.", terminal.Bold(result.Connector))
				}
			})
		}),
	}
}

// openBrowser does not wait, since some openers last as long as the browser.
func (a *app) openBrowser(address string) {
	browser.Stdout, browser.Stderr = nil, nil // keeps a browser's chatter out of our output
	go func() {
		if browser.OpenURL(address) != nil {
			a.term.Notef("No browser could be started here; open the address yourself.")
		}
	}()
}
