"""Background work: durable jobs, the workers that run them and periodic tasks."""
