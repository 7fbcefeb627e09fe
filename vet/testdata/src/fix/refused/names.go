package refused

import "example"

// retry-fix leaves a file with a dot import alone.
type (
	Widget          = example.Widget
	WidgetSpec      = example.WidgetSpec
	WidgetInterface = example.WidgetInterface
)

var (
	Ctx, Key, C       = example.Ctx, example.Key, example.C
	Widgets, Get, Put = example.Widgets, example.Get, example.Put
	Log, Check        = example.Log, example.Check
)
