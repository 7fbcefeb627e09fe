package kretry

// IsIdle reports whether c holds no memory for any object.
func IsIdle(c *Coalescer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lanes == nil
}
