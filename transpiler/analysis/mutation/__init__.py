"""Who else can see each in-place change, and so how the port has to make it."""
