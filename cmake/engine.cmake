# The engine is compiled once, with no exceptions and nothing that calls into a C library's runtime.
# The module and the shim link it against runtime/freestanding/; the command and the tests against libc.

set(default_conf ${PROJECT_SOURCE_DIR}/policy/default.conf)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${default_conf})
file(READ ${default_conf} default_text)
# Embedded without its comments, and with each "# ----" part beside a list of the names that it has
# rules for, so that a process reads no part that it has no use for. CMake's lists cannot hold ";"
# or square brackets, so those are set aside meanwhile.
string(REGEX REPLACE "\n# ----[^\n]*" "\n<part>" default_text "${default_text}")
string(REGEX REPLACE "[ ]*#[^\n]*" "" default_text "${default_text}")
string(REGEX REPLACE "\n[\n ]+" "\n" default_text "${default_text}")
string(REPLACE ",\n" ", " default_text "${default_text}")
string(REPLACE "[" "<open>" default_text "${default_text}")
string(REPLACE "]" "<close>" default_text "${default_text}")
string(STRIP "${default_text}" default_text)
string(REPLACE "<part>" ";" parts "${default_text}")
set(default_text "")
foreach(part IN LISTS parts)
  string(REGEX MATCHALL "\nlibraries = [^\n]*|\n<open>[^\n]*[.*][^\n]*" names "${part}")
  string(REGEX REPLACE "\n<open>([^;]*)<close>" "\\1" names "${names}")
  string(REGEX REPLACE "\nlibraries = |," "" names "${names}")
  string(REPLACE ";" " " names "${names}")
  if(names)
    string(APPEND default_text "{R\"(${names})\", R\"part(${part})part\"},\n")
  endif()
endforeach()
string(REPLACE "<open>" "[" default_text "${default_text}")
string(REPLACE "<close>" "]" default_text "${default_text}")
file(CONFIGURE OUTPUT ${LINKED_HEADERS}/default_conf.inc CONTENT "@default_text@" @ONLY)

file(GLOB_RECURSE ENGINE_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/policy/*.cpp)
list(FILTER ENGINE_SOURCES EXCLUDE REGEX "/hosted.cpp$")

add_library(engine_headers INTERFACE)
target_include_directories(engine_headers INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(engine_headers SYSTEM INTERFACE ${LINKED_HEADERS})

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
