"""Every kind of write and job against a model, through crashes and on a disk that fails."""
