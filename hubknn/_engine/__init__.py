"""The machinery under the method: it makes the search fast, and the same on any CPU."""
