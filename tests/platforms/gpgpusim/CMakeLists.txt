heddle_test(gpgpusim_options test_options.c LIBRARIES heddle_scratch)
heddle_python_test(gpgpusim_command test_command.py HEDDLE=$<TARGET_FILE:heddle>)
