"""Pure units that the policies and the state machine are built from."""
