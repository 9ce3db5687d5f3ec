#!/bin/sh
# Makes the modules here again from their sources. The tests only read them.
# Needs spirv-as, and a clang and an llvm-spirv of one version, such as DPC++'s.
set -eu
cd "$(dirname "$0")"

for source in *.spvasm; do
    spirv-as --target-env spv1.6 "$source" -o "${source%.spvasm}.spv"
done

# The paths in debug information start from the package, where its tests run.
# compile SOURCE MODULE CLANG_OPTIONS [LLVM_SPIRV_OPTIONS]
compile() {
    clang -target spir64 -x cl -cl-std=CL2.0 -ffp-contract=off \
        -ffile-compilation-dir=tests/spirv/modules \
        -emit-llvm -c $3 "$1" -o - | llvm-spirv --spirv-ext=+all,-SPV_KHR_untyped_pointers ${4:-} -o "$2"
}

compile language.cl language_O0.spv -O0
compile language.cl language_O2.spv -O2
compile images.cl images_O0.spv -O0
compile images.cl images_O2.spv -O2 --spirv-max-version=1.2
compile faults.cl faults_no_lines.spv -O2
compile faults.cl faults_O0.spv '-O0 -gline-tables-only' --spirv-debug-info-version=nonsemantic-shader-200
compile faults.cl faults_O2.spv '-O2 -gline-tables-only' --spirv-debug-info-version=nonsemantic-shader-200
compile faults.cl faults_shader_100.spv '-O2 -gline-tables-only' --spirv-debug-info-version=nonsemantic-shader-100
compile faults.cl faults_opencl_100.spv '-O2 -gline-tables-only' --spirv-debug-info-version=ocl-100

# Without the extension that marks unoptimised functions.
clang -target spir64 -x cl -cl-std=CL2.0 -ffile-compilation-dir=tests/spirv/modules -emit-llvm -c -O0 -g \
    -ffile-prefix-map="$(clang -print-resource-dir)"=/lib/clang twins.cl -o - | llvm-spirv -o twins_O0.spv
compile twins.cl twins_O2.spv '-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops'
compile bit_fields.cl bit_fields_O0.spv -O0
compile bit_fields.cl bit_fields_O2.spv -O2
