// A startup hook that leaves a trace of having run.
static class StartupHook
{
    public static void Initialize() => System.Environment.SetEnvironmentVariable("HOOKED", "yes");
}
