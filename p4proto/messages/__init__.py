"""What the processes send each other, one module for each receiver. See docs/events-and-messages.md."""
