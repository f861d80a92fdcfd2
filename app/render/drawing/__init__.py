"""What any art is drawn with."""
