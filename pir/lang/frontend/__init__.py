"""The front end, which turns a kernel into a program. `staging` starts it."""
