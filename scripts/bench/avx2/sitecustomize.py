"""With this folder on PYTHONPATH, the engine is compiled as for a Zen 3, which lacks AVX-512."""

from llvmlite import binding

features = binding.get_host_cpu_features()
features.update(
    {name: False for name in features if name.startswith("avx") and name[3:] not in ("", "2")}
)
binding.get_host_cpu_features = lambda: features
binding.get_host_cpu_name = lambda: "znver3"
