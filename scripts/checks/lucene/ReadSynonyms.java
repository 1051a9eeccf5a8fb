import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.lucene.analysis.core.WhitespaceAnalyzer;
import org.apache.lucene.analysis.synonym.SolrSynonymParser;
import org.apache.lucene.util.CharsRef;

/** Prints each mapping that Lucene reads from a file of synonyms, with a tab between its two sides. */
public class ReadSynonyms {
    public static void main(String[] arguments) throws Exception {
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        SolrSynonymParser parser = new SolrSynonymParser(true, true, new WhitespaceAnalyzer()) {
            @Override
            public void add(CharsRef from, CharsRef to, boolean keepsOriginal) {
                out.println((from + "\t" + to).replace('\0', ' '));
                super.add(from, to, keepsOriginal);
            }
        };
        parser.parse(Files.newBufferedReader(Path.of(arguments[0])));
        parser.build();
    }
}
