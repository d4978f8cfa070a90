"""Where devices have been: keeping their fixes, and looking back at them."""
