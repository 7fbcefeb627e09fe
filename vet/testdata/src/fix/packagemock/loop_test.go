package packagemock

var _ stub
