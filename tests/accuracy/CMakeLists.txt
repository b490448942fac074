heddle_python_test(accuracy test_accuracy.py HEDDLE_BUILD=${PROJECT_BINARY_DIR})
