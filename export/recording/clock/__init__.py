"""When each row was taken, and the even grid that the rows lie on."""
