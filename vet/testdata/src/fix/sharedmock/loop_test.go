package sharedmock_test

import "fix/helpers"

var _ helpers.Client
