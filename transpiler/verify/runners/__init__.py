"""The code that runs beside each framework, perhaps under another interpreter.

It needs Python 3.9, NumPy and that one framework, and never imports ms-port.
"""
