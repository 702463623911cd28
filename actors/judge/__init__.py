"""The judge: decides whether a finish stands, cheapest evidence first."""
