"""Pages for signing in, one's account, projects, members and the site's accounts."""
