# The engine is compiled once, with no exceptions and nothing that calls into a C library's runtime.
# The module and the shim link it against runtime/freestanding/; the command and the tests against libc.

file(GLOB_RECURSE ENGINE_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/policy/*.cpp)
list(FILTER ENGINE_SOURCES EXCLUDE REGEX "/(hosted|indexer).cpp$")

add_library(engine_headers INTERFACE)
target_include_directories(engine_headers INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(engine_headers SYSTEM INTERFACE ${LINKED_HEADERS})

include(cmake/indexer.cmake)

add_library(freestanding INTERFACE)
target_link_libraries(freestanding INTERFACE engine_headers)
target_compile_options(freestanding INTERFACE
  -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti -fno-stack-protector -fno-threadsafe-statics
  -ffunction-sections -fdata-sections -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-mno-outline-atomics>
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-fcf-protection>)

add_library(engine STATIC ${ENGINE_SOURCES})
compile_by_folder(engine)
target_link_libraries(engine PUBLIC engine_headers PRIVATE freestanding)
target_precompile_headers(engine PRIVATE ${PROJECT_SOURCE_DIR}/policy/base/text.h)

add_library(hosted_engine OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/policy/base/hosted.cpp)
target_link_libraries(hosted_engine PUBLIC engine)
