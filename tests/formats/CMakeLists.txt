heddle_python_test(formats test_formats.py HEDDLE=$<TARGET_FILE:heddle>)
