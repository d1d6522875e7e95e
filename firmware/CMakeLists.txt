add_subdirectory(ecore)
add_subdirectory(management)
add_subdirectory(storm)
