"""Governance: signals go to the controller, policies answer with directives, the controller enacts them."""
