"""The actor system: router, queue, journal, supervisor and client. It knows nothing of models or tools."""
