heddle_python_test(layers test_layers.py)
