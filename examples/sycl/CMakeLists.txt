# A SYCL project whose tests run under refkern. docs/sycl.md builds it.
cmake_minimum_required(VERSION 3.20)
project(refkern_example CXX)
enable_testing()

find_program(REFKERN refkern REQUIRED)

# With -g, a finding names its line.
add_compile_options(-fsycl -O2 -g)
add_link_options(-fsycl -g)

foreach(program gemv reverse)
  add_executable(${program} ${program}.cpp)
  # The test fails if the program does, or if refkern has a finding.
  add_test(NAME ${program} COMMAND ${REFKERN} exec -- $<TARGET_FILE:${program}>)
endforeach()

# This program is faulty on purpose, so its test passes only if refkern says so.
set_tests_properties(reverse PROPERTIES PASS_REGULAR_EXPRESSION "data-race in kernel")
