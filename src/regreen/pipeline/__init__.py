"""The six steps (collect, locate, reproduce, propose, prove, publish) and the loop."""
