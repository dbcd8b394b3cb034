package terminal

import "golang.org/x/sys/windows"

func flushInput(fd int) error { return windows.FlushConsoleInputBuffer(windows.Handle(fd)) }
