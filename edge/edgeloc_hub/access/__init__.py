"""Who may do what: the two secrets, logins, and limits on how often."""
