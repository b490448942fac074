heddle_python_test(formats test_released.py HEDDLE=$<TARGET_FILE:heddle>)
