"""The lock actor: the only process that talks to a model server, and the scheduler of its time."""
