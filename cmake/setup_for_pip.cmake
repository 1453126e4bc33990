# Runs scripts/setup at the start of a build by pip or uv, which have no step of their own for C++
# packages. pyproject.toml has this file read before project(), since the compiler may be among them.
# `-C cmake.define.GPUAUDIT_SETUP=OFF` leaves it out.

option(GPUAUDIT_SETUP "Download the packages that are missing" ON)
if(NOT GPUAUDIT_SETUP)
  return()
endif()

# What scripts/setup got in this checkout earlier serves too, so that no network is needed again.
set(setup_folder ${CMAKE_BINARY_DIR})
if(EXISTS ${CMAKE_SOURCE_DIR}/build/packages/bin)
  set(setup_folder ${CMAKE_SOURCE_DIR}/build)
endif()

# scikit-build-core names the compilers that built Python, which this machine may not have.
foreach(variable CC CXX)
  get_filename_component(program "$ENV{${variable}}" PROGRAM PROGRAM_ARGS unused)
  if(NOT program)
    unset(ENV{${variable}})
  endif()
endforeach()
if(CMAKE_CXX_COMPILER)
  set(ENV{CXX} ${CMAKE_CXX_COMPILER})
endif()
string(REPLACE ";" ":" prefixes "${CMAKE_PREFIX_PATH};$ENV{CMAKE_PREFIX_PATH}")

# The two variables that are unset are how pip hides itself from a build.
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
          PYTHON=${Python_EXECUTABLE} BUILD_DIR=${setup_folder} CMAKE_PREFIX_PATH=${prefixes}
          SETUP_PROGRESS=/dev/tty bash ${CMAKE_SOURCE_DIR}/scripts/setup --pip
  RESULT_VARIABLE setup_status)
# dependencies.cmake stops if that has failed. An error here would be followed by false ones about
# the compilers.

if(EXISTS ${setup_folder}/packages/compiler)
  # By these long names, CMake finds the same toolchain's ar and strip.
  cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
  set(toolchain ${setup_folder}/packages/compiler/bin/${processor}-conda-linux-gnu)
  set(ENV{CC} ${toolchain}-gcc)
  set(ENV{CXX} ${toolchain}-g++)
endif()
