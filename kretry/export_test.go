package kretry

// IsIdle reports whether c holds no memory for any object.
func IsIdle(c *Coalescer) bool { return c.queues.Len() == 0 }

// ObjectsWithTurns counts the objects that hold memory for taking turns.
func ObjectsWithTurns() int { return objectQueues.Len() }
