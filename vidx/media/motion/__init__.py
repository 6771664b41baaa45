"""What moves in a shot, from the small frames that shot detection has already decoded."""
