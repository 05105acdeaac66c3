// Collections and exceptions, which the runtime unwinds by itself.
class Work {
    static void Main() {
        long total = 0;

        for (int i = 1; i <= 20000; i++) {
            try {
                total += (i % 5000 == 0 ? null : new int[i % 500]).Length + int.Parse(i % 7000 == 0 ? "x" : "1");
            } catch (System.Exception error) {
                total += error.StackTrace.Split('\n').Length;
            }
        }
        System.GC.Collect();
        System.Console.WriteLine(total);
    }
}
