// Does nothing. The bookmark that comes back tells whether anything was written since the last one.
RETURN 1
