// The libelf.a of elfutils 0.192, which Debian 13 has, calls two functions that it does not hold.
// They set up and free the tree in which elf_getdata_rawchunk() keeps its chunks. Without a call to
// that function, the tree stays as calloc() left it, and there is nothing to do. With one, the link
// would still fail, for want of the functions that fill the tree.
//
// This is an archive of its own, after libelf.a, so the linker takes it only where libelf needs it.

void eu_search_tree_init(void* tree) { (void)tree; }

void eu_search_tree_fini(void* tree, void (*free_node)(void*)) {
  (void)tree;
  (void)free_node;
}
