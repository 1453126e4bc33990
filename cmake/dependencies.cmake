# Finds the build's packages, and names the one that is missing.

function(require_found variable what debian conda)
  if(NOT ${variable})
    message(FATAL_ERROR "${what} was not found. Install ${debian} (Debian, Ubuntu) or ${conda} "
                        "(conda-forge), or run scripts/setup, which needs no root.")
  endif()
endfunction()

function(require_header variable header debian conda)
  find_path(${variable} ${header} NO_CMAKE_FIND_ROOT_PATH)
  require_found(${variable} ${header} ${debian} ${conda})
endfunction()

function(require_library variable file debian conda)
  find_library(${variable} ${file})
  require_found(${variable} ${file} ${debian} ${conda})
endfunction()

require_header(BOOST_HEADERS boost/container/vector.hpp libboost-dev libboost-headers)
require_header(FMT_HEADERS fmt/compile.h libfmt-dev fmt)

# Links to just these two, so that a cross compiler does not see the rest of /usr/include.
set(LINKED_HEADERS ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${LINKED_HEADERS})
file(CREATE_LINK ${BOOST_HEADERS}/boost ${LINKED_HEADERS}/boost SYMBOLIC)
file(CREATE_LINK ${FMT_HEADERS}/fmt ${LINKED_HEADERS}/fmt SYMBOLIC)
