// Many threads that nap at the ends of many different call paths, for large and varied profiles.
// Its arguments are the numbers of threads and of paths.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Wanderer
{
    const MethodImplOptions Visible = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    // Each method takes the next step of the path.
    static readonly Action<ulong, int>[] steps = { A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P };

    static ulong Next(ulong path) => path * 6364136223846793005 + 1442695040888963407;

    [MethodImpl(Visible)] static void A(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void B(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void C(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void D(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void E(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void F(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void G(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void H(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void I(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void J(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void K(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void L(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void M(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void N(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void O(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }
    [MethodImpl(Visible)] static void P(ulong path, int left) { if (left == 0) Thread.Sleep(1); else steps[path >> 60](Next(path), left - 1); }

    static void Wander(int seed, int paths)
    {
        for (var random = new Random(seed); ;)
        {
            int path = random.Next(paths);
            A(Next(Next((ulong)path)), 10 + path % 50);
        }
    }

    static void Main(string[] args)
    {
        for (int i = 0; i < int.Parse(args[0]); i++)
        {
            int seed = i;
            new Thread(() => Wander(seed, int.Parse(args[1]))).Start();
        }
        Console.WriteLine("ready " + Process.GetCurrentProcess().Id);
    }
}
