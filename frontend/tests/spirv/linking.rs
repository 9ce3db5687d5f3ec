//! Specialisation constants, and programs of several objects.

use refkern_frontend::{
    Object, Settings, compile_object, link, link_library,
    spirv::{self, Constants},
};

use crate::{read, run};

fn object(name: &str) -> Object {
    spirv::compile_object(&read(name), &Constants::default(), "", &Settings::default()).unwrap().0
}

fn source(text: &str) -> Object {
    compile_object("test.cl", text, "", &Settings::default()).unwrap().0
}

fn result(objects: &[&Object]) -> u32 {
    run(&link(objects).unwrap().module, "k", 1, &[7]).0[0]
}

#[test]
fn specialisation_constants_are_listed_and_set() {
    let module = read("constants");
    let listed: Vec<_> = module.constants().iter().map(|one| (one.id, one.size)).collect();
    assert_eq!(listed, [(2, 1), (7, 4), (9, 8)]);
    let compile =
        |constants: &Constants| spirv::compile(&module, constants, "", &Settings::default());
    let results =
        |constants: &Constants| run(&compile(constants).unwrap().module, "k", 1, &[9; 4]).0;
    let mut constants = Constants::default();
    assert_eq!(results(&constants), [0, 7, 12, 5]);
    constants.set(7, &10u32.to_le_bytes());
    constants.set(2, &[0x80]);
    constants.set(9, &(3u64 << 32).to_le_bytes());
    assert_eq!(results(&constants), [10, 21, 40, 3]);

    constants.set(7, &[1]);
    assert!(compile(&constants).unwrap_err().to_string().contains("7 has 4 bytes, not 1"));
    constants.set(3, &[1]);
    assert!(compile(&constants).unwrap_err().to_string().contains("no specialisation constant 3"));
}

#[test]
fn modules_link_with_one_another() {
    let (importer, exporter) = (object("importer"), object("exporter"));
    assert_eq!(result(&[&importer, &exporter]), 42);
    assert_eq!(result(&[&link_library(&[&exporter]).unwrap(), &importer]), 42);
    let refusal = |objects: &[&Object]| link(objects).unwrap_err().to_string();
    assert!(refusal(&[&importer]).contains("'scale' is declared but never defined"));
    assert!(refusal(&[&importer, &exporter, &exporter]).contains("in more than one module"));
}

#[test]
fn modules_link_with_opencl_c() {
    assert_eq!(result(&[&object("importer"), &source("int scale(int x) { return 2 * x; }")]), 14);
    let kernel = source("int scale(int); kernel void k(global int *p) { *p = scale(*p); }");
    assert_eq!(result(&[&kernel, &object("exporter")]), 42);
}

#[test]
fn the_host_can_name_variables() {
    let linked = link(&[&object("importer"), &object("exporter")]).unwrap();
    let names: Vec<&str> = linked.variables.iter().map(|(name, _)| &**name).collect();
    assert_eq!(names, ["factor", "_Z6unused"]);
    let places = linked.variables.iter().map(|&(_, id)| linked.module.resident_layout().place(id));
    assert!(places.flatten().map(|place| place.end - place.start).eq([4, 4]));
}
