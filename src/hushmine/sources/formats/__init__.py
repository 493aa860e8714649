"""Each way of storing data, as sheets of chunks."""
