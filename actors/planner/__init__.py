"""The planner: takes one turn from request to outcome, as a state machine over its journal."""
