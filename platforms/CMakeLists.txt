foreach(folder config gpu run gpgpusim launch replay report sweep cli tlm cuda)
    add_subdirectory(${folder})
endforeach()
