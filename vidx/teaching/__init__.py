"""Teaching a concept one label at a time: a quick ranking, and the shots worth asking about next."""
