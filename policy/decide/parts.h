// Libraries that may be opened by name later on, which no DT_NEEDED of a loaded library shows.
#pragma once

#include "policy/machine/loader.h"

namespace gpuaudit {

// Whether another member of its family opens this library, as cuDNN opens libcudnn_ops.so.9.
bool is_opened_by_its_family(const Rule& rule, Text name);

// The names of the parts that a library will open, as far as the machine has them anywhere.
Vector<String> parts_of(Engine& engine, const Object& library);

// The SONAMEs of the libraries with a rule that `accept` takes, from these directories, from those
// on LD_LIBRARY_PATH and from ld.so.cache. Only files whose names start with `prefix` are read.
Vector<String> sonames_in(Engine& engine, Vector<String> directories, Text prefix,
                          Visitor<Object> accept);

}  // namespace gpuaudit
