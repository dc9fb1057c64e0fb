# Each folder is a library of its own.
find_package(TBB REQUIRED)
add_subdirectory(sweep)
add_subdirectory(search)
add_subdirectory(explain)
add_subdirectory(pictures)
