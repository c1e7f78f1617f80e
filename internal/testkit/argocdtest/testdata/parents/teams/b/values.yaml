size: huge
