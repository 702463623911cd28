"""`p4 chat`: a conversation, at a terminal or line by line."""
